// docs-site.mjs DIR: three sites on the loopback, whose addresses go to DIR/sites. The last has TLS, with DIR/key.pem
// and DIR/cert.pem. Requests go to DIR/log. All serve DIR/www, as a proxy too. A file that starts with
// "!STATUS LOCATION", "!hang", "!endless", "!cut", "!headers" or "!login" says how to answer instead.
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { once } from 'node:events';

const dir = process.argv[2];

function flood(stream, text) {
	while (stream.write(text.repeat(1 << 16)));
	stream.once('drain', () => flood(stream, text));
}

const respond = (site) => (request, response) => {
	const login = request.headers.authorization;
	fs.appendFileSync(`${dir}/log`, `${site} ${request.url}${login ? ' with login' : ''}\n`);
	const file = `${dir}/www${decodeURIComponent(request.url.replace(/^http:\/\/[^/]*/, '')).replace(/\/$/, '/index.html')}`;
	fs.readFile(file, 'utf8', (error, text) => {
		if (error?.code === 'EISDIR') return response.writeHead(301, { Location: `${request.url}/` }).end();
		if (error) return response.writeHead(404).end();
		if (text.startsWith('!hang')) return;
		if (text.startsWith('!endless')) return flood(response, 'x');
		if (text.startsWith('!cut')) return request.socket.end('HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf');
		if (text.startsWith('!headers')) {
			request.socket.write('HTTP/1.1 200 OK\r\n');
			return flood(request.socket, 'Padding: more\r\n');
		}
		if (text.startsWith('!login'))
			return response.writeHead(login ? 200 : 401, { 'WWW-Authenticate': 'Basic realm="docs"' }).end(login);
		const [, status, location] = text.match(/^!(\d+) ?(.*)/) ?? [];
		if (status) return response.writeHead(status, location ? { Location: location } : {}).end();
		response.writeHead(200, { 'Content-Type': text.startsWith('<') ? 'text/html; charset=utf-8' : 'text/plain' });
		response.end(text);
	});
};

const identity = { key: fs.readFileSync(`${dir}/key.pem`), cert: fs.readFileSync(`${dir}/cert.pem`) };
const servers = [
	['http', http.createServer(respond('site'))],
	['http', http.createServer(respond('other'))],
	['https', https.createServer(identity, respond('secure'))],
];
await Promise.all(servers.map(([, server]) => once(server.listen(0, '127.0.0.1'), 'listening')));
const urls = servers.map(([scheme, server]) => `${scheme}://127.0.0.1:${server.address().port}`);
fs.writeFileSync(`${dir}/sites`, `${urls.join(' ')}\n`);
