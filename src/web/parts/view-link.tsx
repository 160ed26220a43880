// A link to another view.
import type { ComponentChildren } from 'preact';
import { type ChangeView, type View, viewUrl } from '../view/view.js';

export interface ViewProps {
  readonly view: View;
  readonly change: ChangeView;
}

interface Props extends ViewProps {
  readonly to: Partial<View>;
  readonly title?: string;
  readonly isCurrent?: boolean;
  readonly children: ComponentChildren;
}

export function ViewLink({ view, change, to, title, isCurrent, children }: Props) {
  const follow = (event: MouseEvent): void => {
    // With a modifier, the browser opens the link elsewhere.
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    change(to);
  };
  return (
    <a href={viewUrl({ ...view, ...to })} title={title} aria-current={isCurrent ? 'page' : undefined} onClick={follow}>
      {children}
    </a>
  );
}
