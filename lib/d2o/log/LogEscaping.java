package d2o.log;

import d2o.http.Octets;
import java.util.HexFormat;

/** How an access log keeps a client's bytes from passing for its own syntax. The ranges are H2O's. */
enum LogEscaping {
    APACHE("-", '|', "\""),
    JSON("null", '}', "\"\\");

    private final String absent;

    @SuppressWarnings("ImmutableEnumChecker") // Filled once.
    private final boolean[] plain = new boolean[256];

    LogEscaping(String absent, char lastPlain, String quoting) {
        this.absent = absent;
        for (char c = ' '; c <= lastPlain; c++) plain[c] = quoting.indexOf(c) < 0;
    }

    /** What stands for a value that is missing. */
    String absent() {
        return absent;
    }

    /** Nearly every value is plain, so it is copied whole first and checked where it lies. */
    void append(String octets, LineBuffer line) {
        int start = line.size();
        if (line.add(octets).holdsOnly(plain, start)) return;
        line.truncate(start);
        String units = this == JSON ? Octets.toTextOrLatin1(octets) : octets;
        for (int i = 0; i < units.length(); i++) append(units.charAt(i), line);
    }

    private void append(char c, LineBuffer line) {
        if (c < plain.length && plain[c]) line.add(c);
        else if (this == JSON && (c == '"' || c == '\\')) line.add('\\').add(c);
        else if (this == JSON) line.add("\\u").add(HexFormat.of().toHexDigits(c));
        else line.add("\\x").add(HexFormat.of().toHexDigits((byte) c));
    }
}
