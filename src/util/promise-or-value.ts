export type PromiseOrValue<Result> = Result | Promise<Result>;

/** Skips the promise where the value is at hand, which is most of the cost of a large series. */
export function andThen<From, To>(
  value: PromiseOrValue<From>,
  use: (value: From) => PromiseOrValue<To>,
): PromiseOrValue<To> {
  return value instanceof Promise ? value.then(use) : use(value);
}
