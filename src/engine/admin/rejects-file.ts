// Writes the records that a load rejected to a file.
import { type FileHandle, open } from 'node:fs/promises';
import type { RejectedRecord } from '../../ingest/load/request.js';
import { badInput } from '../../util/errors.js';

/** Rejected records as JSON Lines, each with its file, position, problem and original text. */
export class RejectsFile {
  readonly #file: FileHandle;
  #isCleared = false;

  /**
   * `flags` are passed to `fs.open`. The file is not truncated until the first write, so a rerun that skips all its
   * inputs keeps the earlier rejects.
   */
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
