export type Eventually<Result> = Result | Promise<Result>;

/** Skips the promise where the value is at hand, which is most of the cost of a large series. */
export function after<From, To>(value: Eventually<From>, use: (value: From) => Eventually<To>): Eventually<To> {
  return value instanceof Promise ? value.then(use) : use(value);
}
