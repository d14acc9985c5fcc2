// Keeps the view in the URL's fragment, so that it can be reloaded, shared and gone back from.

/** Browsers refuse a page that changes its URL too often. */
const REPLACE_DELAY_MS = 100;

/**
 * After anything that the user does, the view is read, and becomes a step in the history if it has
 * changed. Typing, scrolling and a held key make one step each.
 * @param {() => Record<string, string>} read Empty values are left out.
 * @param {(state: URLSearchParams) => void} show
 */
export function followAddress(read, show) {
  const encode = () => `#${new URLSearchParams(Object.entries(read()).filter((it) => it[1]))}`;
  let [last, lastType, timer] = ["", "", 0];
  const load = () => {
    clearTimeout(timer);
    show(new URLSearchParams(location.hash.slice(1)));
    [last, lastType, timer] = [encode(), "", 0];
  };
  const replace = () => {
    clearTimeout(timer);
    timer = 0;
    history.replaceState(null, "", last);
  };
  /** @param {Event} event */
  const note = (event) => {
    const next = encode();
    if (next === last) return;
    const goesOn =
      event instanceof KeyboardEvent ? event.repeat : ["input", "wheel"].includes(event.type);
    if (goesOn && event.type === lastType) {
      timer ||= setTimeout(replace, REPLACE_DELAY_MS);
    } else {
      if (timer) replace();
      history.pushState(null, "", next);
    }
    [last, lastType] = [next, event.type];
  };
  for (const type of ["click", "dblclick", "pointerup", "keydown", "input", "wheel"])
    addEventListener(type, note);
  addEventListener("popstate", load);
  load();
}
