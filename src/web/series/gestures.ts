// Reads clicks and drags on a chart. uPlot's own dragging knows only the mouse.
import type uPlot from 'uplot';

const DRAG_PIXELS_MIN = 6;

/** Positions are in pixels from the left of the plotting area. */
interface Handlers {
  onClick(left: number): void;
  onDrag(left: number, right: number): void;
}

export function readGestures(plot: uPlot, { onClick, onDrag }: Handlers): void {
  const { over } = plot;
  let start: number | undefined;
  const leftOf = ({ clientX }: PointerEvent): number =>
    Math.max(0, Math.min(over.clientWidth, clientX - over.getBoundingClientRect().left));
  const highlight = (from: number, to: number): void =>
    plot.setSelect({ left: Math.min(from, to), width: Math.abs(to - from), top: 0, height: over.clientHeight }, false);
  const end = (): void => {
    start = undefined;
    highlight(0, 0);
  };
  over.addEventListener('pointerdown', (event) => {
    if (event.button !== 0 || !event.isPrimary) return end();
    start = leftOf(event);
    over.setPointerCapture(event.pointerId);
  });
  over.addEventListener('pointermove', (event) => start !== undefined && highlight(start, leftOf(event)));
  over.addEventListener('pointercancel', end);
  over.addEventListener('pointerup', (event) => {
    if (start === undefined) return;
    const [left, right] = [start, leftOf(event)].sort((a, b) => a - b);
    end();
    if (right - left < DRAG_PIXELS_MIN) onClick(left);
    else onDrag(left, right);
  });
}
