// The order of search results. Sphinx's search uses a `Scorer` if the page defines one.
// TERM_HOMES, the page that teaches each term of the glossary, comes from book/_ext.
var Scorer = (() => {
  "use strict";

  const query = (new URLSearchParams(location.search).get("q") ?? "").trim().toLowerCase();
  const words = (text) => text.toLowerCase().split(/[^\p{L}\p{N}+]+/u).filter(Boolean);
  const homes = Object.keys(TERM_HOMES)
    .filter((term) => words(query).every((word) => words(term).includes(word)))
    .map((term) => TERM_HOMES[term]);
  // Someone who types read_exam or eq.equate wants the reference.
  const isCode = /\w[_.]\w/.test(query);

  function rank(page) {
    if (page === "book/manual/api") return isCode ? 5 : 0;
    if (homes.includes(page)) return 4;
    if (page === "book/glossary" && homes.length) return 3;
    return page.startsWith("notebooks/") ? 2 : 1;
  }

  return {
    // Sphinx's own score, which is at most about 100, orders the pages within a rank.
    score: ([page, , , , score]) => 1000 * rank(page) + score,
    // Its default weights, which a scorer has to repeat.
    objNameMatch: 11,
    objPartialMatch: 6,
    objPrio: { 0: 15, 1: 5, 2: -5 },
    objPrioDefault: 0,
    title: 15,
    partialTitle: 7,
    term: 5,
    partialTerm: 2,
  };
})();
