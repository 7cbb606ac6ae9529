// Every page works without this. It adds two keys, moves core's meter as you type, and guards unsaved edits.

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (isTyping && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form.querySelector("button.primary")?.click();
  } else if (!isTyping && event.key === "/" && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    const box = document.querySelector("input[type=search]");
    box ? box.select() : document.querySelector("a[href^='/search']")?.click();
  }
});

const meter = document.querySelector("[data-most]");

function bytesOfCore() {
  const sections = [...document.querySelectorAll("textarea.source")]
    .filter((box) => box.value.trim())
    .map((box) => `## ${box.dataset.section ?? box.form.elements.name.value.trim()}\n\n${box.value.trim()}`);
  return new Blob([sections.join("\n\n")]).size;
}

meter?.closest("main").addEventListener("input", () => {
  const used = bytesOfCore();
  const free = meter.dataset.most - used;
  const bar = meter.querySelector("rect");
  meter.querySelector("#used").textContent = used.toLocaleString("en");
  meter.querySelector("#free").textContent = `${Math.abs(free).toLocaleString("en")} ${free < 0 ? "too many" : "free"}`;
  bar.setAttribute("width", `${Math.min((100 * used) / meter.dataset.most, 100)}%`);
  bar.setAttribute("class", free < 0 ? "red" : "teal");
});

// Each section of core is its own form, so saving one would drop what was typed in another.
let submitted;
addEventListener("submit", (event) => (submitted = event.target));
addEventListener("beforeunload", (event) => {
  const boxes = [...document.querySelectorAll("textarea.source")];
  if (boxes.some((box) => box.form !== submitted && box.value !== box.defaultValue)) event.preventDefault();
});
