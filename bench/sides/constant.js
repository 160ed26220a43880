// No database at all: what Yoga, as it comes, can do at best.
export function open() {
  return { isStock: true, prepare: () => () => 100, close: () => undefined };
}
