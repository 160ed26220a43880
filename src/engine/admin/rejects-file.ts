import { type FileHandle, open } from 'node:fs/promises';
import type { RejectedRecord } from '../../ingest/load/request.js';
import { badInput } from '../../util/errors.js';

/** Bad records as JSON Lines, each with its place, its problem and its text. */
export class RejectsFile {
  readonly #file: FileHandle;
  #isCleared = false;

  /** `flags` are those of `fs.open`. What the file holds stays until the first write, since a rerun may read nothing. */
  static async create(path: string, name: string, flags: 'a' | 'ax'): Promise<RejectsFile> {
    try {
      return new RejectsFile(await open(path, flags));
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw badInput(`Cannot create ${name} for rejected rows (${code}). Name a new file in a folder that exists.`);
    }
  }

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  readonly write = async (records: readonly RejectedRecord[]): Promise<void> => {
    if (!this.#isCleared && (await this.#file.stat()).isFile()) await this.#file.truncate();
    this.#isCleared = true;
    const lines = records.map(
      ({ file, unit, position, problem, text }) => `${JSON.stringify({ file, [unit]: position, problem, text })}\n`,
    );
    await this.#file.appendFile(lines.join(''));
  };

  close(): Promise<void> {
    return this.#file.close();
  }
}
