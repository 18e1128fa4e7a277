package d2o.ruby.rack;

import static java.util.Objects.requireNonNullElse;
import static org.jruby.api.Error.argumentError;

import d2o.core.Exchange;
import d2o.http.Authority;
import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.ruby.interop.RubyStrings;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jruby.RubyString;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** The request headers that a script has set or deleted in its env. They hold for the handlers that follow a 399. */
final class HeaderEdits {
    /**
     * An entry as the env made it. The String shares its {@code bytes}, so an edit in place gives it others.
     *
     * @param isHeader false for the host and for a variable
     */
    record Original(RubyString key, RubyString value, ByteList bytes, boolean isHeader) {}

    private static final String HOST = "host";
    private static final ByteList PREFIX = ByteList.create("HTTP_");
    private static final ByteList HOST_KEY = ByteList.create("HTTP_HOST");
    private static final ByteList CONTENT_TYPE = ByteList.create("CONTENT_TYPE");

    private final List<String> names = new ArrayList<>();
    private final Headers values = new Headers();

    /** Set to the value that they had. That changes no header, but a cache must know that the script chose it. */
    private final List<String> restated = new ArrayList<>();

    private HeaderEdits() {}

    /** Null if there are none. */
    static @Nullable HeaderEdits in(ThreadContext context, RackEnv env) {
        HeaderEdits edits = new HeaderEdits();
        List<Original> unseen = env.originals();
        for (IRubyObject key : env.deletedBesideAliases()) {
            if (!isHeaderKey(key)) continue;
            // If the script has set it again, that counts even with the client's own value.
            take(unseen, key);
            edits.add(context, key, context.nil);
        }
        env.forEachUsed((key, value) -> {
            if (!isHeaderKey(key)) return;
            Original before = take(unseen, key);
            if (before == null || !isUnchanged(before, value)) edits.add(context, key, value);
            else if (wasAssigned(before.key(), value, List.of(before)))
                edits.restated.add(nameOf(RubyStrings.octets(key)));
        });
        for (Original deleted : unseen) edits.add(context, deleted.key(), context.nil);
        return edits.names.isEmpty() && edits.restated.isEmpty() ? null : edits;
    }

    /** The header that an env key such as {@code HTTP_X_USER} stands for. */
    static String nameOf(String key) {
        return (key.startsWith("HTTP_") ? key.substring("HTTP_".length()) : key)
                .replace('_', '-')
                .toLowerCase(Locale.ROOT);
    }

    /** Called on the loop. */
    void applyTo(Exchange exchange) {
        Request request = exchange.request();
        Headers headers = request.headers().copy().removeIf(this::isEdited);
        // Or the client could have a proxy drop the script's header, by naming it as one for this hop.
        List<String> forThisHop = headers.tokens("connection");
        if (forThisHop.removeIf(this::isEdited)) headers.set("connection", String.join(", ", forThisHop));
        String authority = requireNonNullElse(values.get(HOST), request.authority());
        exchange.replaceHead(authority, headers.addAll(values).remove(HOST));
        restated.forEach(exchange::forgetClientHeader);
    }

    private boolean isEdited(CharSequence name) {
        for (String edited : names) {
            if (FieldNames.alike(name, edited)) return true;
        }
        return false;
    }

    private void add(ThreadContext context, IRubyObject key, IRubyObject value) {
        String name = nameOf(RubyStrings.octets(key));
        // The body has its own length, and Rack 2 keeps the protocol in HTTP_VERSION.
        if (name.equals("content-length") || name.equals("version") || Headers.isHopByHop(name)) return;
        if (name.equals(HOST) && !value.isNil() && Authority.parse(RubyStrings.octets(value)) == null)
            throw argumentError(context, "invalid HTTP_HOST " + value.inspect(context));
        names.add(name);
        if (!value.isNil()) RackHeaders.add(context, values, name, value);
    }

    private static @Nullable Original take(List<Original> originals, IRubyObject key) {
        for (int i = 0; i < originals.size(); i++) {
            if (originals.get(i).key().equals(key)) return originals.remove(i);
        }
        return null;
    }

    static boolean isHostKey(RubyString key) {
        return key.getByteList().equal(HOST_KEY);
    }

    static boolean isHeaderKey(IRubyObject key) {
        return key instanceof RubyString text
                && (text.getByteList().startsWith(PREFIX) || text.getByteList().equal(CONTENT_TYPE));
    }

    /** Whether a script has put this value under a header's key, even if it equals the client's. */
    @SuppressWarnings("ReferenceEquality") // Identity is all that tells.
    static boolean wasAssigned(RubyString key, IRubyObject value, List<Original> originals) {
        for (Original original : originals) {
            if (original.value() != value
                    || !original.isHeader()
                    || !original.key().equals(key)) continue;
            return original.value().getByteList() != original.bytes();
        }
        return RackHeaders.isToBeSent(value) && !isHostKey(key);
    }

    private static boolean isUnchanged(Original before, IRubyObject now) {
        return now instanceof RubyString text
                && RackHeaders.isToBeSent(before.value()) == RackHeaders.isToBeSent(now)
                && before.bytes().equal(text.getByteList());
    }
}
