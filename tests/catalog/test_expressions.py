import pytest

from perfsuite.catalog.expressions import ExpressionError, evaluate

NAMES = {"M": 65, "K": 96, "BK": 32}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (7, 7),
        ("cdiv(M, 64)", 2),
        ("round_up(M, 16)", 80),
        ("M // 2 * 2 - -1", 65),
        ("min(M, K, BK) + max(1, 2)", 34),
        ("(1 << 4 | 3) & 18 >> 1", 1),
        ("K % BK == 0", 1),
        ("1 < M <= 64", 0),
        ("not M or BK and K", 1),
        ("4 if M > 64 else 1 // 0", 4),
        (" M +\n 1", 66),
    ],
)
def test_integer_arithmetic(expression, value):
    assert evaluate(expression, NAMES) == value


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("bk * 2", "Did you mean 'BK'"),
        ("cdvi(M, 2)", "Did you mean 'cdiv'"),
        ("cdiv(M)", "takes two arguments"),
        ("M / 2", "Use `//`"),
        ("M // (K - K)", "divides by zero"),
        ("M && K", "not an expression"),
        ("1.5", "only integer arithmetic"),
        ("M ** K", "only integer arithmetic"),
        ("M.real", "only integer arithmetic"),
        ("'text'", "only integer arithmetic"),
        ("(lambda: 1)()", "only integer arithmetic"),
        ("__import__('os')", "unknown function"),
        ("1 << 999999999999", "too large"),
        ("1 << -1", "negative shift"),
        ("1 + " * 300 + "1", "may have 500 characters"),
    ],
)
def test_anything_else_is_refused(expression, complaint):
    with pytest.raises(ExpressionError, match=complaint):
        evaluate(expression, NAMES)
