package d2o.ruby.trusterd.config;

import d2o.config.Node;
import d2o.config.Position;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jruby.RubyArray;
import org.jruby.RubyHash;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** Ruby values as config nodes. They have no place of their own: an error is raised at the line that gave them. */
public final class ConfigNodes {
    private static final Position NOWHERE = new Position("HTTP2::Server", 1, 1, 0, "", null);

    private ConfigNodes() {}

    public static Node text(String value) {
        return new Node.Scalar(NOWHERE, value, 1);
    }

    public static Node.Entry entry(String key, String value) {
        return new Node.Entry(text(key), text(value));
    }

    public static Node of(ThreadContext context, IRubyObject value) {
        if (value instanceof RubyArray<?> array) {
            return new Node.Sequence(
                    NOWHERE,
                    Stream.of(array.toJavaArray(context))
                            .map(item -> of(context, item))
                            .toList());
        }
        if (!(value instanceof RubyHash hash)) return text(value.asString().decodeString());
        List<Node.Entry> entries = new ArrayList<>();
        hash.visitAll(
                context, (_, _, key, item, _) -> entries.add(new Node.Entry(of(context, key), of(context, item))));
        return new Node.Mapping(NOWHERE, entries);
    }
}
