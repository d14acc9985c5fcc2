// Links the page's views: they share one chosen function and one search.
import { find, formatCount, formatTime, make, matcher, onKey, showTip } from "./common.js";
import { Details } from "./details.js";
import { Flame } from "./flame.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";

/** @import { Trace } from "./types.js" */

/** @param {string} id */
const part = (id) => find(`#${id}`, HTMLElement);

/** @type {Trace} */
const trace = JSON.parse(part("data").textContent ?? "");
for (const func of trace.functions) func.name ??= func.brief;
const functions = new Map(trace.functions.map((func) => [func.id, func]));
const search = find("#search", HTMLInputElement);
/** @type {(text: string, x?: number, y?: number) => void} */
const tell = (text, x, y) => showTip(part("tip"), text, x, y);

part("flame").append(find("#drawing", HTMLTemplateElement).content);
const flame = new Flame(find(".frames", SVGGElement), tell, (frame) => choose(frame.id));
const timeline = new Timeline(part("timeline"), trace, functions, tell, choose);
const table = new FunctionTable(part("functions"), trace, choose);
const details = new Details(part("details"), trace, functions, choose, () => {
  showPicture("timeline");
  part("timeline").focus();
  timeline.goToSlowest();
});

/** @param {number | undefined} id */
function choose(id) {
  const func = functions.get(id ?? -1);
  if (!func) return;
  table.mark(func.id);
  details.show(func);
  flame.mark(func.id);
  timeline.chosen = func.id;
  timeline.draw();
}

function redraw() {
  flame.layOut();
  timeline.draw();
}

/** @param {"flame" | "timeline"} shown */
function showPicture(shown) {
  for (const name of ["flame", "timeline"]) {
    part(name).hidden = name !== shown;
    part(`show-${name}`).ariaPressed = String(name === shown);
  }
  part("hint").textContent = part("hint").title =
    shown === "flame"
      ? trace.legend
      : "Ctrl+wheel or + and - zoom. Drag or arrows move. Double-click fits a call. " +
        "n and p step through the chosen function's calls.";
  part("matched").hidden = shown !== "flame";
  tell("");
  redraw();
}

/** The other theme is the one whose rules are for the other preference. */
function switchTheme() {
  const root = document.documentElement;
  const wasDark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = wasDark ? "light" : "dark";
  const rules = [...document.styleSheets[0].cssRules];
  const darkRules = rules.find((rule) => rule instanceof CSSMediaRule);
  if (darkRules) darkRules.media.mediaText = wasDark ? "not all" : "all";
  redraw();
}

search.oninput = () => {
  const matches = matcher(search.value);
  const share = flame.search(matches);
  part("matched").textContent = search.value ? share : "";
  table.filter(search.value ? matches : () => true);
  timeline.matched = new Set(search.value ? table.listed.map((func) => func.id) : []);
  timeline.draw();
};
search.onkeydown = (event) => {
  const toTable = () => {
    choose(table.listed[0]?.id);
    table.body.focus();
  };
  onKey(event, { Enter: toTable, ArrowDown: toTable });
};
addEventListener("keydown", (event) => {
  /** @type {(name: "flame" | "timeline", element: HTMLOrSVGElement) => () => void} */
  const goTo = (name, element) => () => {
    showPicture(name);
    element.focus({ preventScroll: true });
  };
  if (event.target === search) return;
  onKey(event, {
    "/": () => search.focus(),
    f: goTo("flame", flame.group),
    t: trace.hasTimeline ? goTo("timeline", part("timeline")) : undefined,
  });
});
addEventListener("resize", redraw);
addEventListener("focusout", () => tell(""));
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
part("show-flame").onclick = () => showPicture("flame");
part("show-timeline").onclick = () => {
  showPicture("timeline");
  part("timeline").focus();
};
part("reset").onclick = () => (part("flame").hidden ? timeline.show() : flame.zoom());
part("theme").onclick = switchTheme;

part("command").textContent = part("command").title = trace.command;
part("summary").textContent =
  `${formatCount(trace.calls)} calls, ${formatCount(functions.size)} functions` +
  (trace.hasTimes ? `, ${formatTime(trace.total)} in all threads` : "");
part("show-timeline").hidden = !trace.hasTimeline;
part("notes").append(...trace.notes.map((note) => make("div", {}, note)));
showPicture("flame");
choose(table.listed[0]?.id);
