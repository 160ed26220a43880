// A target beside what was measured. Its `id` names the note in `notes` that explains a miss.
import { figure, table } from './measuring.js';

/** A ratio of two timings needs some room for noise to count as not growing. */
export const NO_GROWTH = 1.25;

export function atLeast(id, what, measured, goal) {
  return { id, what, goal: `at least ${figure(goal)}`, measured, isMet: measured >= goal };
}

export function atMost(id, what, measured, goal) {
  return { id, what, goal: `at most ${figure(goal)}`, measured, isMet: measured <= goal };
}

export const least = (items, ratioOf) => Math.min(...items.map(ratioOf));
export const greatest = (items, ratioOf) => Math.max(...items.map(ratioOf));

export function targetsTable(targets) {
  return table(
    ['What', 'Target', 'Measured'],
    targets.map(({ what, goal, measured, isMet }) => [
      what,
      goal,
      isMet ? figure(measured) : `**${figure(measured)}, missed**`,
    ]),
  );
}
