package d2o.codec;

import d2o.http.Headers;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaderValidationUtil;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpHeadersFactory;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Lets Netty's HTTP/1 parser fill our {@link Headers}, in place of a hash table that would only be copied. It has what the
 * parser uses to find where a body ends. Values are checked here, and names by {@link FieldNameCache}.
 */
public final class ParsedFields extends EmptyHttpHeaders {
    /** What a browser sends, and what a proxy adds to that. */
    private static final int USUAL_FIELDS = 16;

    private final Headers fields;

    private ParsedFields(int capacity) {
        fields = new Headers(capacity);
    }

    /** For a parser whose heads and trailers are then read with {@link #of} and {@link #trailersOf}. */
    public static HttpDecoderConfig decoderConfig() {
        return new HttpDecoderConfig()
                .setHeadersFactory(new Factory(USUAL_FIELDS))
                .setTrailersFactory(new Factory(0));
    }

    public static Headers of(HttpMessage message) {
        return ((ParsedFields) message.headers()).fields;
    }

    /** Null if there are none. */
    public static @Nullable Headers trailersOf(LastHttpContent last) {
        return last.trailingHeaders().isEmpty() ? null : ((ParsedFields) last.trailingHeaders()).fields;
    }

    @Override
    public HttpHeaders add(CharSequence name, Object value) {
        String text = value.toString();
        if (HttpHeaderValidationUtil.validateValidHeaderValue(text) >= 0) {
            throw new IllegalArgumentException("the header " + name + " holds a control character");
        }
        fields.add(name, text);
        return this;
    }

    @Override
    public HttpHeaders set(String name, Object value) {
        return set(name, List.of(value));
    }

    @Override
    public HttpHeaders set(String name, Iterable<?> values) {
        fields.remove(name);
        for (Object value : values) add((CharSequence) name, value);
        return this;
    }

    @Override
    public HttpHeaders remove(String name) {
        fields.remove(name);
        return this;
    }

    @Override
    public boolean contains(String name) {
        return fields.contains(name);
    }

    @Override
    public @Nullable String get(String name) {
        return fields.get(name);
    }

    @Override
    public List<String> getAll(String name) {
        return fields.getAll(name);
    }

    @Override
    public int size() {
        return fields.size();
    }

    @Override
    public boolean isEmpty() {
        return fields.isEmpty();
    }

    @Override
    public List<Map.Entry<String, String>> entries() {
        return IntStream.range(0, fields.size())
                .mapToObj(i ->
                        Map.entry(fields.name(i).toString(), fields.value(i).toString()))
                .toList();
    }

    @Override
    public Iterator<Map.Entry<String, String>> iterator() {
        return entries().iterator();
    }

    private record Factory(int capacity) implements HttpHeadersFactory {
        @Override
        public HttpHeaders newHeaders() {
            return new ParsedFields(capacity);
        }

        @Override
        public HttpHeaders newEmptyHeaders() {
            return new ParsedFields(0);
        }
    }
}
