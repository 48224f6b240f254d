from perfsuite.report.bisection import print_bisection


def merge(story, branch, files=None):
    story.repo.git("switch", "--quiet", "main")
    story.elsewhere("main-notes")
    story.repo.git("merge", "--quiet", "--no-ff", "--no-commit", branch)
    return story.repo.commit(files, "Merge")


def branch_off(story, name):
    story.repo.git("switch", "--quiet", "--create", name)


def test_goes_inside_a_guilty_merge(story, capsys):
    story.begin()
    branch_off(story, "topic")
    commits = story.levels(100, 150, 150)
    merged = merge(story, "topic")
    story.level(150)

    result = story.bisect()
    [culprit] = result.culprits
    assert (culprit.commit, culprit.merges) == (commits[1], (merged,))
    assert [search.inside_merge for search in result.searches] == [None, merged]
    assert commits[1] not in [stop.commit for stop in result.searches[0].line]
    print_bisection(result)
    assert f"merged by:  {merged[:10]}  Merge" in capsys.readouterr().out
    # GOOD may itself lie on the branch.
    assert story.bisect(commits[0]).culprits[0].commit == commits[1]


def test_goes_inside_a_merge_within_a_merge(story):
    story.begin()
    branch_off(story, "topic")
    branch_off(story, "inner")
    guilty = story.shell("exit 1")
    story.repo.git("switch", "--quiet", "topic")
    story.repo.git("merge", "--quiet", "--no-ff", "--no-edit", "inner")
    inner = story.repo.git("rev-parse", "HEAD")
    outer = merge(story, "topic")
    [culprit] = story.bisect().culprits
    assert (culprit.commit, culprit.merges) == (guilty, (outer, inner))


def test_names_the_merge_if_its_branch_is_innocent(story):
    story.begin()
    branch_off(story, "topic")
    story.level(80)
    merged = merge(story, "topic", {"a.level": "level=150"})
    [culprit] = story.bisect().culprits
    assert (culprit.commit, culprit.merges) == (merged, ())
    assert "the merge itself" in culprit.reasons[-1]


def test_a_branch_that_cannot_be_measured_is_not_called_innocent(story):
    story.begin()
    branch_off(story, "topic")
    story.unbuildable()
    merged = merge(story, "topic", {"a.level": "level=150"})
    result = story.bisect()
    assert (result.outcome, result.culprits[0].commit) == ("found", merged)
    assert "inconclusive" in result.culprits[0].reasons[-1]
