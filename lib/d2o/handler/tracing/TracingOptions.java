package d2o.handler.tracing;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.http.Headers;
import d2o.http.Url;
import java.net.URI;
import java.util.LinkedHashMap;
import java.util.Map;

/** The value of {@code tracing}. */
record TracingOptions(String endpoint, String serviceName, double sampleRatio, Map<String, String> headers) {
    private static final String DEFAULT_SERVICE = "d2o";

    static TracingOptions parse(Node node) {
        if (node.isScalar()) return new TracingOptions(endpoint(node), DEFAULT_SERVICE, 1, Map.of());
        Attributes keys = node.attributes("endpoint", "service-name", "sample-ratio", "headers");
        return new TracingOptions(
                endpoint(keys.require("endpoint")),
                keys.get("service-name").map(Node::text).orElse(DEFAULT_SERVICE),
                keys.get("sample-ratio").map(TracingOptions::ratio).orElse(1.0),
                keys.get("headers").map(TracingOptions::headers).orElse(Map.of()));
    }

    /** A URL without a path gets the one that OTLP has for traces. */
    private static String endpoint(Node node) {
        String wanted = "the URL of an OTLP/HTTP receiver, such as http://127.0.0.1:4318";
        if (node.isFlag()) throw node.expected(wanted);
        Url url = node.url();
        String endpoint = url.target().equals("/") ? url.resolve("/v1/traces").toString() : url.toString();
        try {
            if (URI.create(endpoint).getHost() != null) return endpoint;
        } catch (IllegalArgumentException _) {
            throw node.expected(wanted);
        }
        throw node.expected(wanted);
    }

    private static double ratio(Node node) {
        if (!node.text().matches("0(\\.\\d+)?|1(\\.0+)?")) throw node.expected("a number from 0 to 1");
        return Double.parseDouble(node.text());
    }

    private static Map<String, String> headers(Node node) {
        Map<String, String> headers = new LinkedHashMap<>();
        for (Node.Entry entry : node.entries()) {
            String name = entry.key().text();
            String value = entry.value().text().strip();
            boolean clientsOwn = Headers.isHopByHop(name) || name.matches("(?i)host|expect|content-length");
            if (!Headers.isValidName(name) || clientsOwn) throw entry.key().error("this header cannot be set");
            // The value may be a secret, so the error does not repeat it.
            if (!Headers.isValidValue(value)) throw entry.key().error("its value holds a control character");
            headers.put(name, value);
        }
        return headers;
    }
}
