// The dataset definition of a history. Tests refer to each field by its role, while the store sees a random name.

export const TICK_MS = { MILLISECOND: 1, SECOND: 1000, MINUTE: 60_000, HOUR: 3_600_000, DAY: 86_400_000 };
/** Events fall in this many ticks, half of them on each side of the start of a month. */
export const TICKS = 8;
const MIDDLE_MS = Date.UTC(2024, 4, 1);

const TYPES = {
  time: 'Timestamp!',
  text: 'String',
  number: 'Int',
  tenant: 'ID',
  extra: 'String',
  amount: 'Int @measure',
  bonus: 'Long @measure',
  fee: 'Int! @measure',
};
export const ROLES = ['id', ...Object.keys(TYPES)];
const DIMENSIONS = ['text', 'number', 'tenant', 'extra'];
const MEASURES = ['amount', 'bonus', 'fee'];
/** The fields that a definition starts without. */
export const LATER_FIELDS = ['extra', 'bonus', 'fee'];

export class Definition {
  #gained = new Set();

  /** `idType` is undefined for a dataset without event ids. */
  constructor({ granularity, idType, names }) {
    this.granularity = granularity;
    this.idType = idType;
    this.names = Object.fromEntries(ROLES.map((role, index) => [role, names[index]]));
  }

  /** Takes one of `LATER_FIELDS`, or 'index'. */
  gain(part) {
    this.#gained.add(part);
  }

  has(role) {
    if (role === 'id') return this.idType !== undefined;
    return !LATER_FIELDS.includes(role) || this.#gained.has(role);
  }

  get dimensions() {
    return DIMENSIONS.filter((role) => this.has(role));
  }

  get measures() {
    return MEASURES.filter((role) => this.has(role));
  }

  get sdl() {
    const { names, granularity, idType } = this;
    const types = { ...TYPES, id: `${idType} @eventId` };
    const fields = ROLES.filter((role) => this.has(role)).map((role) => `${names[role]}: ${types[role]}`);
    const index = this.#gained.has('index') ? `@index(on: ["${names.number}", "${names.text}"])` : '';
    return `type Event @dataset(granularity: ${granularity}) ${index} { ${fields.join(' ')} }`;
  }

  timeOf(tick, offsetMs = 0) {
    return new Date(MIDDLE_MS + (tick - TICKS / 2) * TICK_MS[this.granularity] + offsetMs).toISOString();
  }

  /** An event as a mutation sends it. Nulls are left out, so that a field named `toString` is sometimes absent. */
  toEventInput(record) {
    const sent = ROLES.filter((role) => this.has(role) && record[role] !== null);
    return Object.fromEntries(sent.map((role) => [this.names[role], record[role]]));
  }
}
