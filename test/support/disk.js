// Searches a store's files, for assertions about what is left on disk.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The ways in which a store may write the text: as it is, as the bytes of a UUID, or inside longer base64. */
function spellingsOf(text) {
  const uuid = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.exec(text)?.[0];
  const inBase64 = [0, 1, 2].map((skipped) => {
    const bytes = Buffer.from(text).subarray(skipped);
    return bytes.toString('base64', 0, bytes.length - (bytes.length % 3));
  });
  return [text, ...inBase64, ...(uuid ? [Buffer.from(uuid.replaceAll('-', ''), 'hex')] : [])];
}

/** Those of the texts that some file holds. They must be too long to occur by chance. */
export function textsOnDisk({ folder }, texts) {
  const files = readdirSync(join(folder, 'data'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name)));
  return texts.filter((text) => spellingsOf(text).some((spelling) => files.some((file) => file.includes(spelling))));
}
