// The time of each query of the usage log on each side, as dots on a logarithmic axis.
import { timeOf } from './timing.js';

const COLOURS = { tallyql: '#0b7a5b', DuckDB: '#c98a00' };
const [WIDTH, LEFT, RIGHT, TOP, ROW] = [820, 270, 790, 78, 24];

export function latencyChart(times, size) {
  const powers = Object.values(times).flatMap((cases) =>
    Object.keys(COLOURS).map((side) => Math.log10(timeOf(cases, side))),
  );
  const [leastPower, greatestPower] = [Math.floor(Math.min(...powers)), Math.ceil(Math.max(...powers))];
  const xOf = (ms) =>
    (LEFT + ((Math.log10(ms) - leastPower) / (greatestPower - leastPower)) * (RIGHT - LEFT)).toFixed(1);
  const bottom = TOP + ROW * Object.keys(times).length;
  const axis = Array.from({ length: greatestPower - leastPower + 1 }, (_, step) => {
    const ms = Number(`1e${leastPower + step}`);
    return `<path d="M${xOf(ms)} ${TOP - 12}V${bottom - 8}" stroke="#ddd"/><text x="${xOf(ms)}" y="${bottom + 10}" text-anchor="middle">${ms} ms</text>`;
  });
  const legend = Object.entries(COLOURS).map(
    ([side, colour], index) =>
      `<circle cx="${LEFT + 120 * index}" cy="48" r="5" fill="${colour}"/><text x="${LEFT + 10 + 120 * index}" y="52">${side}</text>`,
  );
  const rows = Object.entries(times).map(([name, cases], index) => {
    const y = TOP + ROW * index;
    const dots = Object.entries(COLOURS).map(
      ([side, colour]) => `<circle cx="${xOf(timeOf(cases, side))}" cy="${y}" r="5" fill="${colour}"/>`,
    );
    return `<path d="M${LEFT} ${y}H${RIGHT}" stroke="#f0f0f0"/><text x="${LEFT - 14}" y="${y + 4}" text-anchor="end">${name}</text>${dots.join('')}`;
  });
  const title = `Time of a query on ${size} usage events. Further left is faster.`;
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 26}" font-family="sans-serif" font-size="13" fill="#222">`,
    `<title>${title}</title><rect width="100%" height="100%" fill="#fff"/><text x="${LEFT - 5}" y="24" font-size="15">${title}</text>`,
    ...axis,
    ...legend,
    ...rows,
    '</svg>',
  ].join('\n')}\n`;
}
