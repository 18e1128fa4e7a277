package d2o.ruby.rack;

import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.patch.LazyHash;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jruby.RubyArray;
import org.jruby.RubyString;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** The env of one request. A script reads few of its forty entries, so each is made when it is first used. */
@SuppressWarnings({"serial", "unchecked"}) // RubyHash is a raw Map.
final class RackEnv extends LazyHash {
    final RackCall call;

    private final EnvEntries entries;

    /** What has been made for the keys of headers. Any other value is one that the script has put there. */
    private final List<HeaderEdits.Original> originals = new ArrayList<>();

    private @Nullable List<IRubyObject> deletedKeys;

    private RackEnv(ThreadContext context, RackCall call) {
        super(context.runtime);
        this.call = call;
        this.entries = call.bridge().envEntries;
    }

    static RackEnv of(ThreadContext context, RackCall call) {
        RackEnv env = new RackEnv(context, call);
        if (!env.entries.lazy) env.complete();
        if (call.request().hasBody() && call.bodyLength() < 0) call.bridge().measureLengthOnDemand(context, env);
        return env;
    }

    /** What a script has put into {@code rack.response_finished}; null if nothing. */
    @Nullable
    RubyArray<?> finishedCallbacks() {
        return ifUsed(entries.responseFinished) instanceof RubyArray<?> callbacks && !callbacks.isEmpty()
                ? callbacks
                : null;
    }

    synchronized List<HeaderEdits.Original> originals() {
        return new ArrayList<>(originals);
    }

    /** The keys that a script has deleted, whether or not they were there, if the client sent a header that has none. */
    synchronized List<IRubyObject> deletedBesideAliases() {
        return deletedKeys == null ? List.of() : List.copyOf(deletedKeys);
    }

    /** A header such as x_user has no key. Deleting HTTP_X_USER must remove it all the same, as a backend would take it for that. */
    @Override
    public IRubyObject delete(ThreadContext context, IRubyObject key, Block block) {
        if (!headers().areAllPlain()) noteDeletion(key);
        return super.delete(context, key, block);
    }

    @Override
    protected void forEachInitialKey(Consumer<RubyString> action) {
        entries.leading.keySet().forEach(action);
        headers().forEach((name, _) -> {
            if (FieldNames.isPlain(name)) action.accept(entries.headerKey(name.toString()));
        });
        variables().keySet().forEach(name -> action.accept(entries.key(name)));
        entries.trailing.keySet().forEach(action);
    }

    @Override
    protected @Nullable IRubyObject initialValue(RubyString key) {
        if (!HeaderEdits.isHeaderKey(key)) return valueBesideHeaders(key);
        CharSequence sent = HeaderEdits.isHostKey(key) ? null : headerValue(key.getByteList());
        IRubyObject value = sent == null ? valueBesideHeaders(key) : entries.string(sent);
        if (!(value instanceof RubyString text)) return value;
        if (sent != null && isForThisHop(key.getByteList())) text = new RackHeaders.ForThisHop(text);
        RubyString kept = key.isFrozen() ? key : (RubyString) key.dupFrozen();
        text.setByteListShared();
        originals.add(new HeaderEdits.Original(kept, text, text.getByteList(), sent != null));
        return text;
    }

    private @Nullable IRubyObject valueBesideHeaders(RubyString key) {
        EnvEntries.Source leading = entries.leading.get(key);
        IRubyObject fixed = leading == null ? valueFrom(entries.trailing.get(key)) : null;
        if (fixed != null) return fixed;
        String variable = variables().isEmpty() ? null : variables().get(RubyStrings.octets(key));
        return variable == null ? valueFrom(leading) : entries.string(variable);
    }

    private @Nullable IRubyObject valueFrom(EnvEntries.@Nullable Source source) {
        return source == null ? null : source.valueIn(this);
    }

    /** All the lines of the header that has this key, joined. */
    private @Nullable CharSequence headerValue(ByteList key) {
        Headers headers = headers();
        CharSequence value = null;
        for (int i = 0; i < headers.size(); i++) {
            CharSequence name = headers.name(i);
            // X_Forwarded_For would pass for X-Forwarded-For, which a proxy in front may have vouched for.
            if (!FieldNames.isCgiVariableOf(key, name) || !FieldNames.isPlain(name)) continue;
            value = value == null ? headers.value(i) : value + FieldNames.separator(name) + headers.value(i);
        }
        return value;
    }

    /** Whether this is the key of a field that {@code connection} names, or of a {@code connection} that names any. */
    private boolean isForThisHop(ByteList key) {
        if (!headers().namesFieldsInConnection()) return false;
        List<String> names = headers().tokens("connection");
        if (names.stream().allMatch(name -> Headers.isHopByHop(name) || Headers.same(name, "close"))) return false;
        names.add("connection");
        return names.stream().anyMatch(name -> FieldNames.isCgiVariableOf(key, name));
    }

    private synchronized void noteDeletion(IRubyObject key) {
        if (deletedKeys == null) deletedKeys = new ArrayList<>();
        deletedKeys.add(key);
    }

    private Headers headers() {
        return call.request().headers();
    }

    private Map<String, String> variables() {
        return call.snapshot().variables();
    }
}
