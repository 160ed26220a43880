import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { useIsDark } from '../hooks/use-browser.js';

interface Props {
  readonly label: string;
  readonly height: number;
  /** The plot is made anew when this changes. New data alone keeps it, and so keeps a drag that is under way. */
  readonly shape: string;
  readonly options: () => Omit<uPlot.Options, 'width' | 'height'>;
  readonly data: uPlot.AlignedData;
}

/** A uPlot that fits its box and follows the colour scheme. */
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
