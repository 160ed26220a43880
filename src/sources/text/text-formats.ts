// The formats of text, in the order in which they are tried. Almost anything can be read as CSV, so that comes last.
import { CSV } from '../csv/csv-format.js';
import { JSON_TEXT } from '../json/json-format.js';
import { COMBINED_LOG } from '../logs/combined.js';
import { W3C_LOG } from '../logs/w3c.js';
import type { TextForm, TextFormat } from './text-format.js';

export const TEXT_FORMATS: Record<TextForm['format'], TextFormat> = {
  w3c: W3C_LOG,
  combined: COMBINED_LOG,
  json: JSON_TEXT,
  csv: CSV,
};
