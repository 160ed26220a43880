// Columns that hold nothing but 1, as the counts of single events do. They all share one buffer, by which they are
// known at a glance, so moving or encoding one costs nothing. Never write to one.

let shared = new Float64Array(1024).fill(1);

export function ones(length: number): Float64Array {
  if (length > shared.length) shared = new Float64Array(Math.ceil(1.5 * length)).fill(1);
  return shared.subarray(0, length);
}

/** False says nothing about the numbers. */
export function isOnes(numbers: unknown): boolean {
  return (numbers as Float64Array).buffer === shared.buffer;
}

/** The shared column if every number is 1, or else `numbers`. */
export function sharedIfOnes(numbers: Float64Array): Float64Array {
  if (isOnes(numbers)) return numbers;
  for (let row = 0; row < numbers.length; row++) if (numbers[row] !== 1) return numbers;
  return ones(numbers.length);
}
