// The bars between panes.
import { onKey } from "./common.js";

const [LEAST_PERCENT, MOST_PERCENT, STEP_PERCENT] = [10, 90, 5];

/**
 * Lets the pointer and the arrow keys move a bar. Its place is the variable `--<its id>` of the grid.
 * @param {HTMLElement} bar
 * @param {HTMLElement} grid
 * @param {() => void} moved
 */
export function enableSplitter(bar, grid, moved) {
  /** @param {number} percent */
  const place = (percent) => {
    bar.ariaValueNow = Math.max(LEAST_PERCENT, Math.min(percent, MOST_PERCENT)).toFixed(1);
    grid.style.setProperty(`--${bar.id}`, `${bar.ariaValueNow}%`);
    moved();
  };
  bar.onpointerdown = (event) => bar.setPointerCapture(event.pointerId);
  bar.onpointermove = ({ buttons, clientX, clientY }) => {
    const { left, top, width, height } = grid.getBoundingClientRect();
    const isUpright = bar.ariaOrientation === "vertical";
    if (buttons) place(100 * (isUpright ? (clientX - left) / width : (clientY - top) / height));
  };
  const [less, more] = [-STEP_PERCENT, STEP_PERCENT].map(
    (step) => () => place(Number(bar.ariaValueNow) + step),
  );
  bar.onkeydown = (event) =>
    onKey(event, { ArrowUp: less, ArrowLeft: less, ArrowDown: more, ArrowRight: more });
}
