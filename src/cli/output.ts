const CONTROL_CHARACTER = /[^\P{Cc}\n]/gu;

/** Makes text from files and stores harmless to a terminal. */
export function printable(text: string): string {
  return text.replace(CONTROL_CHARACTER, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** For people. Results go to standard output. */
export function tell(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}
