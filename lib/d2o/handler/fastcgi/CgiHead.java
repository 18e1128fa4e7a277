package d2o.handler.fastcgi;

import d2o.http.Octets;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The header lines of a CGI response (RFC 3875, 6.3), read as they arrive. It uses no library, since the CGI gateway
 * runs without any.
 */
final class CgiHead {
    /** Asks the server to answer with another of its paths instead (RFC 3875, 6.2.2). Other servers send the 302. */
    static final String LOCAL_REDIRECT = "x-cgi-local-redirect";

    private static final int MAX_BYTES = 256 * 1024;
    private static final Pattern NAME = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");
    private static final Pattern STATUS_LINE = Pattern.compile("^HTTP/\\d\\.\\d (?=\\d{3})");

    record Field(String name, String value) {
        @Override
        public String toString() {
            return name + ": " + value;
        }
    }

    private final List<Field> fields = new ArrayList<>();
    private final StringBuilder line = new StringBuilder();
    private int bytes;

    /** For the gateway: a script's head with its status spelt out, as octets that end with the empty line. */
    static String read(InputStream output) throws IOException {
        CgiHead head = new CgiHead();
        try {
            int octet;
            do {
                octet = output.read();
                if (octet < 0) throw new ProtocolException("ended before its headers did");
            } while (!head.read((byte) octet));
        } catch (MalformedHeader e) {
            throw new ProtocolException("printed a malformed header: " + e.quoted);
        }
        StringBuilder text = new StringBuilder();
        head.fields.forEach(field -> text.append(field).append("\r\n"));
        String location = head.redirect();
        if (location != null) {
            text.append("Status: 302\r\n");
            if (location.startsWith("/") && !location.startsWith("//")) text.append(LOCAL_REDIRECT + ": 1\r\n");
        }
        return text.append("\r\n").toString();
    }

    /** Says whether this octet completes the head. */
    boolean read(byte octet) throws ProtocolException {
        if (++bytes > MAX_BYTES) throw new ProtocolException("printed over " + MAX_BYTES + " bytes of headers");
        if (octet != '\n') {
            line.append((char) Byte.toUnsignedInt(octet));
            return false;
        }
        String text = line.toString().stripTrailing();
        line.setLength(0);
        if (text.isEmpty()) return true;
        // A script of the "non-parsed header" kind writes a whole HTTP response (RFC 3875, 5).
        if (fields.isEmpty()) text = STATUS_LINE.matcher(text).replaceFirst("Status: ");
        int colon = text.indexOf(':');
        String name = text.substring(0, Math.max(0, colon));
        if (!NAME.matcher(name).matches()) throw new MalformedHeader(text);
        fields.add(new Field(name, text.substring(colon + 1).strip()));
        return false;
    }

    List<Field> fields() {
        return fields;
    }

    /** A {@code Location} that comes without a {@code Status}, and so means 302 (RFC 3875, 6.2.3). */
    @Nullable
    String redirect() {
        String location = null;
        for (Field field : fields) {
            if (field.name().equalsIgnoreCase("status")) return null;
            if (field.name().equalsIgnoreCase("location")) location = field.value();
        }
        return location;
    }

    @SuppressWarnings("serial")
    static final class MalformedHeader extends ProtocolException {
        private static final int MAX_QUOTED_CHARS = 80;

        private final String quoted;

        MalformedHeader(String line) {
            quoted = Octets.toText(line.substring(0, Math.min(line.length(), MAX_QUOTED_CHARS)));
        }

        @Override
        public String getMessage() {
            return "malformed header \"" + quoted + "\"";
        }
    }
}
