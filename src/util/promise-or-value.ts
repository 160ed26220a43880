// Values that may or may not need awaiting.
export type PromiseOrValue<Result> = Result | Promise<Result>;

/** Like `then`, but synchronous for a plain value. Promises would otherwise dominate the cost of a large series. */
export function andThen<From, To>(
  value: PromiseOrValue<From>,
  use: (value: From) => PromiseOrValue<To>,
): PromiseOrValue<To> {
  return value instanceof Promise ? value.then(use) : use(value);
}
