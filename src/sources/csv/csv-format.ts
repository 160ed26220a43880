// CSV and TSV, as a format of text.
import type { Sample } from '../cells/cells.js';
import { CsvBoundaries } from '../text/boundaries.js';
import { type TextForm, type TextFormat, wholeLinesOf } from '../text/text-format.js';
import { findHeader } from './csv-header.js';
import { visitCsv } from './csv-records.js';
import { readCsv } from './read-csv.js';

export interface CsvForm extends TextForm {
  readonly delimiter: string;
  readonly columns: readonly string[];
}

export const CSV: TextFormat<CsvForm> = {
  headOf(text, isWhole, dataset) {
    const lines = wholeLinesOf(text, isWhole);
    const markLength = text.startsWith('\ufeff') ? 1 : 0;
    const header = findHeader(lines.slice(markLength), dataset);
    if (!header) return undefined;
    const { delimiter, columns } = header;
    const lead = text.slice(0, markLength + header.end);
    const rows: string[][] = [];
    let firstFault: Sample['firstFault'];
    visitCsv(
      Buffer.from(lines.slice(lead.length)),
      { delimiter, width: columns.length },
      {
        onRecord: (record) => rows.push(record.texts()),
        onFault(error, linesBefore) {
          firstFault ??= { error, linesBefore };
          return true;
        },
      },
    );
    const title = text.slice(markLength, markLength + header.start);
    const sample = { columns, rows, delimiter, firstFault };
    return { form: { format: 'csv', delimiter, columns }, unit: 'line', lead, title, sample };
  },
  boundariesOf: ({ delimiter }) => new CsvBoundaries(delimiter),
  read: (bytes, form, { styles }, collector) => ({ positions: readCsv(bytes, form, styles, collector) }),
};
