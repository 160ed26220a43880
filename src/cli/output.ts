// Writes messages to the terminal safely.
const CONTROL_CHARACTER = /[^\P{Cc}\n]/gu;

/** Escapes control characters, so that text from files and stores cannot control the terminal. */
export function printable(text: string): string {
  return text.replace(CONTROL_CHARACTER, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Writes a message for the user to standard error. Standard output is reserved for results. */
export function tell(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}
