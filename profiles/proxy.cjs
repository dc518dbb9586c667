// agentwrap loads this into node, through NODE_OPTIONS, so that fetch() uses the sandbox's proxy.
// It does nothing until the first fetch(), and leaves alone a dispatcher that knows about proxies.
// Every version of node must be able to parse it.
'use strict';

const DISPATCHER = Symbol.for('undici.globalDispatcher.1');
const LOOPBACK = /^(localhost|.*\.localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])$/;

function openTunnel(proxy, target, done) {
	const host = target.hostname.replace(/^\[|\]$/g, '');
	const path = (host.includes(':') ? `[${host}]` : host) + ':' + (target.port || 443);
	const createConnection = () => require('net').connect(proxy.port, proxy.hostname);
	const request = require('http').request({ method: 'CONNECT', path, createConnection });
	request.on('error', done);
	request.on('connect', (response, socket) => {
		if (response.statusCode !== 200) {
			socket.destroy();
			return done(new Error(response.statusMessage));
		}
		const servername = require('net').isIP(host) ? undefined : host;
		const secure = require('tls').connect({ socket, host, servername, ALPNProtocols: ['http/1.1'] });
		secure.on('error', done).once('secureConnect', () => done(null, secure));
	});
	request.end();
}

function once(callback) {
	let called = false;
	return (error, socket) => {
		if (!called) callback(error, socket);
		called = true;
	};
}

// Node does not export its Agent class, but its default dispatcher is one.
function throughProxy(direct, proxy) {
	const Agent = direct.constructor;
	const tunnels = new Agent({ connect: (target, callback) => openTunnel(proxy, target, once(callback)) });
	return new (class SandboxProxyAgent extends Agent {
		dispatch(options, handler) {
			const url = new URL(options.origin);
			if (LOOPBACK.test(url.hostname)) return direct.dispatch(options, handler);
			if (url.protocol === 'https:') return tunnels.dispatch(options, handler);
			const absolute = { origin: proxy.origin, path: url.origin + options.path };
			return direct.dispatch(Object.assign({}, options, absolute), handler);
		}
	})();
}

const address = process.env.https_proxy || '';
const isOurs = /^http:\/\/127\.0\.0\.1:\d+$/.test(address);

// The proxy keeps quiet about an agent's check for updates. A refusal of npx, which starts MCP servers, has to be heard.
if (isOurs && /\/npx(-cli\.js)?$/.test(process.argv[1] || ''))
	process.env.npm_config_https_proxy = address.replace('//', '//npx:npx@');

if (typeof fetch === 'function' && isOurs) {
	const original = fetch;
	globalThis.fetch = function fetch(input, init = undefined) {
		if (!globalThis[DISPATCHER]) void globalThis.Response; // which makes node load its fetch
		const current = globalThis[DISPATCHER];
		if (current && current.constructor.name === 'Agent')
			globalThis[DISPATCHER] = throughProxy(current, new URL(address));
		return original.call(this, input, init);
	};
}
