// The histogram of request durations.
import type { Metric, MetricValue } from 'prom-client';

const BOUNDS_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30, Infinity];

interface Series {
  /** The number of requests in each bucket, not cumulative. */
  readonly counts: number[];
  seconds: number;
}

type Sample = MetricValue<string> & { readonly metricName: string };

/**
 * A histogram in the shape that prom-client's registry reads. prom-client's own `Histogram` serializes the labels on
 * every observation, which costs about 1% of a small query.
 */
export class RequestTimes {
  readonly name = 'tallyql_request_duration_seconds';
  readonly #seriesOfRoute = new Map<string, Map<number, Series>>();

  get metric(): Metric {
    return this as unknown as Metric;
  }

  observe(route: string, status: number, seconds: number): void {
    let ofStatus = this.#seriesOfRoute.get(route);
    if (!ofStatus) {
      ofStatus = new Map();
      this.#seriesOfRoute.set(route, ofStatus);
    }
    let series = ofStatus.get(status);
    if (!series) {
      series = { counts: BOUNDS_SECONDS.map(() => 0), seconds: 0 };
      ofStatus.set(status, series);
    }
    series.counts[BOUNDS_SECONDS.findIndex((bound) => seconds <= bound)]++;
    series.seconds += seconds;
  }

  get(): object {
    const { name } = this;
    const values: Sample[] = [];
    for (const [route, ofStatus] of this.#seriesOfRoute) {
      for (const [status, { counts, seconds }] of ofStatus) {
        const labels = { route, status };
        let count = 0;
        for (const [index, bound] of BOUNDS_SECONDS.entries()) {
          count += counts[index];
          const le = bound === Infinity ? '+Inf' : bound;
          values.push({ metricName: `${name}_bucket`, labels: { ...labels, le }, value: count });
        }
        values.push(
          { metricName: `${name}_sum`, labels, value: seconds },
          { metricName: `${name}_count`, labels, value: count },
        );
      }
    }
    return { name, help: 'HTTP requests, and how long they took.', type: 'histogram', values };
  }
}
