/** Tells the second half of a double click from a new wish. */

const DOUBLE_CLICK_MS = 500;

let last = { action: "", time: 0 };

/** A row or a lens goes when it is clicked, and the next one moves under the pointer. */
export function isSecondClick(action: string): boolean {
  const previous = last;
  last = { action, time: Date.now() };
  return action === previous.action && last.time - previous.time < DOUBLE_CLICK_MS;
}
