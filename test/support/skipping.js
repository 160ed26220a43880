// Decides whether to skip a test that needs something of the machine.

/** In CI, which must have it all, the test is run anyway, and fails. */
export const skipsWithout = (isPresent) => !isPresent && !process.env.CI;
