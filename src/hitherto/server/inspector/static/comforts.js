// Every page works without this. It adds local time, two keys and core's meter, and guards against slips of the hand.

const main = document.querySelector("main");
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const zoneCookie = `hitherto_zone=${encodeURIComponent(zone)}`;
const knewZone = document.cookie.split("; ").includes(zoneCookie);
document.cookie = `${zoneCookie}; path=/; max-age=31536000; samesite=lax`;

const { here, zone: shownIn } = main.dataset;
if (here && !knewZone && shownIn !== zone && document.cookie.includes(zoneCookie) && !main.querySelector(".refusal")) {
  location.replace(here);
} else if (here) {
  // So that a reload neither sends a form again nor repeats "Saved."
  history.replaceState(null, "", here + location.hash);
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (isTyping && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    // Where a form has several buttons, each is a verdict, and no key may choose one.
    const buttons = event.target.form?.querySelectorAll("button") ?? [];
    event.preventDefault();
    if (buttons.length === 1) buttons[0].click();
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

function moveMeter() {
  const used = bytesOfCore();
  const free = meter.dataset.most - used;
  const bar = meter.querySelector("rect");
  meter.querySelector("#used").textContent = used.toLocaleString("en");
  meter.querySelector("#free").textContent = `${Math.abs(free).toLocaleString("en")} ${free < 0 ? "too many" : "free"}`;
  bar.setAttribute("width", `${Math.min((100 * used) / meter.dataset.most, 100)}%`);
  bar.setAttribute("class", free < 0 ? "red" : "teal");
}

if (meter) {
  main.addEventListener("input", moveMeter);
  if (main.querySelector("form .refusal")) moveMeter();
}

// The server counts a form once anyway. Holding back the second click lets the first one's answer be the one shown.
const DOUBLE_CLICK_MS = 2000;
let sending;
addEventListener("submit", (event) => {
  if (sending === event.target) return event.preventDefault();
  sending = event.target;
  setTimeout(() => (sending = null), DOUBLE_CLICK_MS);
});

// If the next page comes quickly, a double click's second half lands on it, where another verdict's button may be.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// Leaving a page, even by sending one of its forms, would drop what was typed in another.
addEventListener("beforeunload", (event) => {
  const isUnsent = (box) => box.value !== box.defaultValue || (box.value && box.form.querySelector(".refusal"));
  const boxes = [...document.querySelectorAll("form[method=post] :is(textarea, input:not([type]))")];
  if (boxes.some((box) => box.form !== sending && isUnsent(box))) event.preventDefault();
});
