// The explorer's entry point.
import { render } from 'preact';
import { App } from './app.js';

render(<App />, document.body.appendChild(document.createElement('div')));
