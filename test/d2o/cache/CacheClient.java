package d2o.cache;

import d2o.testing.RawConnection;
import d2o.testing.Reply;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Asks a server over HTTP/1.1, on a new connection each time, which spreads the requests over its loops. */
record CacheClient(int port) {
    static final String HOST = "shop.test";

    RawConnection send(String method, String target, String... fields) {
        String lines = Stream.of(fields).map(field -> field + "\r\n").collect(Collectors.joining());
        String host = lines.contains("host: ") && !lines.contains("-host: ") ? "" : "host: " + HOST + "\r\n";
        RawConnection connection = RawConnection.to(port);
        connection.send(method + " " + target + " HTTP/1.1\r\n" + host + lines + "\r\n");
        return connection;
    }

    Reply ask(String method, String target, String... fields) {
        try (RawConnection connection = send(method, target, fields)) {
            return method.equals("HEAD") ? connection.readHeadReply() : connection.readReply();
        }
    }

    Reply get(String target, String... fields) {
        return ask("GET", target, fields);
    }

    String body(String target, String... fields) {
        return get(target, fields).body();
    }

    /** Reads each one's reply, and closes it. */
    static List<Reply> replies(List<RawConnection> connections) {
        try {
            return connections.stream().map(RawConnection::readReply).toList();
        } finally {
            connections.forEach(RawConnection::close);
        }
    }
}
