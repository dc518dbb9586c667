// docs-site.mjs DIR: two sites on the loopback, whose addresses go to DIR/sites. Requests go to DIR/log.
// Both serve DIR/www. A file that starts with "!STATUS LOCATION", "!hang" or "!endless" says how to answer instead.
import fs from 'node:fs';
import http from 'node:http';
import { once } from 'node:events';

const dir = process.argv[2];

function flood(response) {
	while (response.write('x'.repeat(1 << 16)));
	response.once('drain', () => flood(response));
}

const respond = (site) => (request, response) => {
	fs.appendFileSync(`${dir}/log`, `${site} ${request.url}\n`);
	const file = `${dir}/www${decodeURIComponent(request.url).replace(/\/$/, '/index.html')}`;
	fs.readFile(file, 'utf8', (error, text) => {
		if (error?.code === 'EISDIR') return response.writeHead(301, { Location: `${request.url}/` }).end();
		if (error) return response.writeHead(404).end();
		if (text.startsWith('!hang')) return;
		if (text.startsWith('!endless')) return flood(response);
		const [, status, location] = text.match(/^!(\d+) ?(.*)/) ?? [];
		if (status) return response.writeHead(status, location ? { Location: location } : {}).end();
		response.writeHead(200, { 'Content-Type': text.startsWith('<') ? 'text/html; charset=utf-8' : 'text/plain' });
		response.end(text);
	});
};

const servers = ['site', 'other'].map((site) => http.createServer(respond(site)).listen(0, '127.0.0.1'));
await Promise.all(servers.map((server) => once(server, 'listening')));
fs.writeFileSync(`${dir}/sites`, `${servers.map((server) => `http://127.0.0.1:${server.address().port}`).join(' ')}\n`);
