// Wraps a uPlot chart that resizes with its container and follows the colour scheme.
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { useIsDark } from '../hooks/use-browser.js';

interface Props {
  readonly label: string;
  readonly height: number;
  /** The plot is recreated when this key changes. New data alone reuses it, so a drag in progress survives. */
  readonly shape: string;
  readonly options: () => Omit<uPlot.Options, 'width' | 'height'>;
  readonly data: uPlot.AlignedData;
}

export function Plot({ label, height, shape, options, data }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const isDark = useIsDark();
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const made = new uPlot({ ...options(), width: element.clientWidth, height }, data, element);
    plot.current = made;
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [shape, height, isDark]);
  useLayoutEffect(() => plot.current?.setData(data), [data]);
  return <div ref={box} class="plot" role="img" aria-label={label} style={{ height: `${height}px` }} />;
}
