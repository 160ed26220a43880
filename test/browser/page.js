// Reads and drives the explorer's page.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { onTestFinished } from 'vitest';

export const field = (page, label) => page.getByLabel(label, { exact: true });
export const headline = (page) => page.locator('h2:has(strong), .notice h2').innerText();
export const table = (page) =>
  page.locator('tr').evaluateAll((rows) => rows.map(({ cells }) => Array.from(cells, (cell) => cell.textContent)));
export const openTab = (page, name) => field(page, 'Views').getByRole('link', { name }).click();

export async function enter(page, label, text) {
  await field(page, label).fill(text);
  await page.keyboard.press('Enter');
}

/** The point at these shares of the plotting area's width and height. */
export async function pointAt(page, across, down = 0.5) {
  const { x, y, width, height } = await page.locator('.u-over').last().boundingBox();
  return { x: x + across * width, y: y + down * height };
}

/** For each `[across, down]`, in shares of the plotting area, whether it has the blue of a bar or a segment that was read. */
export function areBlue(page, points) {
  return page.locator('canvas').evaluate((canvas, shares) => {
    const [outer, inner] = [canvas, canvas.parentNode.querySelector('.u-over')].map((box) =>
      box.getBoundingClientRect(),
    );
    return shares.map(([across, down]) => {
      const [x, y] = [inner.left - outer.left + across * inner.width, inner.top - outer.top + down * inner.height];
      const [red, , blue] = canvas.getContext('2d').getImageData(x, y, 1, 1).data;
      return blue - red > 100;
    });
  }, points);
}

/** Serves `origin` under a path, as a reverse proxy would. While `route.isStalled`, it forwards nothing and closes nothing. */
export async function startProxy(origin) {
  const route = { origin, isStalled: false };
  const proxy = createServer((incoming, response) => {
    if (route.isStalled) return;
    const { url, method, headers } = incoming;
    if (!url.startsWith('/stats/')) return response.writeHead(404).end();
    const onward = request(route.origin + url.slice('/stats'.length), { method, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers);
      answer.on('data', (chunk) => route.isStalled || response.write(chunk));
      answer.on('end', () => route.isStalled || response.end());
    });
    response.on('close', () => onward.destroy());
    incoming.pipe(onward).on('error', () => response.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  return { proxy, route, url: `http://127.0.0.1:${proxy.address().port}/stats/` };
}
