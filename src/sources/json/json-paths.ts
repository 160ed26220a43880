// Collects the columns that occur in JSON records, whose keys may differ from one record to the next.
import { DEPTH_MAX, isJsonObject, type JsonObject } from './json-records.js';

/** Bounds memory for records that use data, such as ids, as keys. */
const PATHS_MAX = 10_000;

interface PathNode {
  isLeaf: boolean;
  readonly children: Map<string, PathNode>;
}

/** The distinct paths that `visitLeaves` would report. `add` runs for every record, so a trie avoids joining paths. */
export class JsonPaths {
  readonly paths: string[] = [];
  readonly #root: PathNode = { isLeaf: false, children: new Map() };
  readonly #keys: string[] = [];
  #nodes = 0;

  add(record: JsonObject): void {
    this.#walk(record, this.#root);
  }

  #walk(object: JsonObject, { children }: PathNode): void {
    for (const key in object) {
      let node = children.get(key);
      if (!node) {
        if (this.#nodes++ >= PATHS_MAX) continue;
        node = { isLeaf: false, children: new Map() };
        children.set(key, node);
      }
      const value = object[key];
      if (isJsonObject(value) && this.#keys.length + 1 < DEPTH_MAX) {
        this.#keys.push(key);
        this.#walk(value, node);
        this.#keys.pop();
      } else if (!node.isLeaf) {
        node.isLeaf = true;
        this.paths.push([...this.#keys, key].join('.'));
      }
    }
  }
}
