// A link between pages would load the whole app again. Streamlit follows the browser's history,
// so a step there shows the new view at once.
if (!window.perfsuiteFollowsLinks) {
  window.perfsuiteFollowsLinks = true;
  document.addEventListener("click", (event) => {
    const link = event.target.closest('.ps a[href^="./"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    history.pushState({}, "", link.href);
    dispatchEvent(new PopStateEvent("popstate"));
    document.querySelector('[data-testid="stMain"]')?.scrollTo(0, 0);
  });
}
