// Run in a loaded page: its links, its anchors and its visible faults.
async () => {
  await window.MathJax?.startup?.promise;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const brief = (node) => node.textContent.trim().slice(0, 80);

  // Folded solutions and code must fit and render too.
  all("article details").forEach((details) => (details.open = true));
  all(".toggle-hidden").forEach((box) => box.classList.remove("toggle-hidden"));

  await document.fonts.ready;
  for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);

  // Whatever hides part of its content sideways. Text for screen readers is a pixel wide.
  const cut = all("article *:not(mjx-math *, mjx-assistive-mml, mjx-assistive-mml *, svg *), :has(article)")
    .filter((box) => box.clientWidth > 1 && box.scrollWidth > box.clientWidth + 1)
    .filter((box) => getComputedStyle(box).overflowX !== "visible");
  const isCode = (box) => box.matches("pre:not(.cell_output *)");
  const hasCue = (box) => getComputedStyle(box, "::before").content.includes("Scrolls");
  const measured = (box) => `${box.scrollWidth}px in ${box.clientWidth}px: ${brief(box)}`;

  const prose = [];
  const walker = document.createTreeWalker(
    document.querySelector("article") ?? document.body,
    NodeFilter.SHOW_TEXT,
  );
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (!node.parentElement.closest("pre, code, script, style, mjx-container")) prose.push(node);
  }
  const matching = (pattern) => prose.filter((node) => pattern.test(node.data)).map(brief);
  const page = document.documentElement;

  return {
    links: all("a[href]").map((a) => a.href),
    ids: all("[id]").map((element) => element.id),
    formulas: all("mjx-container").length,
    faults: {
      "unrendered maths": [
        ...all(".math").filter((math) => !math.querySelector("mjx-container")).map(brief),
        // MathJax paints an unknown command red and carries on.
        ...all("mjx-assistive-mml :is(merror, mtext[mathcolor=red])").map(brief),
        ...matching(/\$[^\s$][^$]*\$|\$\$|\\[a-zA-Z]{2,}/),
      ],
      "unrendered markup": matching(/```|\{cite:|\*\*\w|\]\([\w./]+\.(md|ipynb)/),
      // Sphinx fills an absent alt text with the file's name.
      "missing alt text": all("img")
        .filter((image) => !image.alt.trim() || /\.(png|svg|jpe?g)$/.test(image.alt))
        .map((image) => image.src),
      // Only code may scroll. Formulas must stack, tables be reshaped and printed text wrap.
      "cut at the edge": cut.filter((box) => !isCode(box)).map(measured),
      "scrolls with no cue": cut.filter((box) => isCode(box) && !hasCue(box)).map(measured),
      "figure does not open": all("article img:not(a *)").map((image) => image.src),
      "wider than a phone": page.scrollWidth > page.clientWidth + 1 ? [`${page.scrollWidth}px`] : [],
    },
  };
}
