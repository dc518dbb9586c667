#include "grants/helper_settings.h"

static void serialize_rules(struct serializer *serializer, struct domain_rules *rules)
{
	serialize_length(serializer, rules);
	vec_each(rule, rules) {
		serialize_text(serializer, &rule->host);
		serialize_value(serializer, &rule->port);
		serialize_text(serializer, &rule->caution);
	}
}

void serialize_domain_rules(struct serializer *serializer, void *rules)
{
	serialize_rules(serializer, rules);
}

void serialize_proxy(struct serializer *serializer, struct proxy_settings *settings)
{
	serialize_text(serializer, &settings->sandbox);
	serialize_rules(serializer, &settings->allowed);
	serialize_rules(serializer, &settings->ignored);
	serialize_rules(serializer, &settings->ignored_at_start);
	serialize_strv(serializer, &settings->variables);
	serialize_rules(serializer, &settings->cautions);
}

void serialize_port_route(struct serializer *serializer, struct port_route *route)
{
	serialize_value(serializer, &route->family);
	serialize_value(serializer, &route->host_port);
	serialize_text(serializer, &route->host);
	serialize_value(serializer, &route->port);
}

void serialize_clipboard(struct serializer *serializer, void *settings)
{
	struct clipboard_settings *clipboard = settings;
	serialize_strv(serializer, &clipboard->list);
	serialize_strv(serializer, &clipboard->read);
	serialize_strv(serializer, &clipboard->variables);
}

static void serialize_blob(struct serializer *serializer, struct buf *blob)
{
	serialize_value(serializer, &blob->len);
	serialize_string(serializer, &blob->data, blob->len);
}

void serialize_ssh_keys(struct serializer *serializer, struct ssh_host *host)
{
	serialize_text(serializer, &host->name);
	serialize_text(serializer, &host->alias);
	serialize_text(serializer, &host->key_name);
	serialize_text(serializer, &host->user_agent);
	serialize_strv(serializer, &host->users);
	serialize_length(serializer, &host->known);
	vec_each(key, &host->known) {
		serialize_value(serializer, &key->trust);
		serialize_blob(serializer, &key->blob);
	}
	serialize_length(serializer, &host->identities);
	vec_each(identity, &host->identities) {
		serialize_value(serializer, &identity->in_key_agent);
		serialize_blob(serializer, &identity->blob);
	}
}

void serialize_ssh_route(struct serializer *serializer, struct ssh_host *host)
{
	serialize_text(serializer, &host->name);
	serialize_text(serializer, &host->alias);
	serialize_text(serializer, &host->hostname);
	serialize_text(serializer, &host->port);
	serialize_strv(serializer, &host->proxy);
}
