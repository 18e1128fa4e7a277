package d2o.config.yaml;

import d2o.config.Position;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.reader.StreamReader;
import org.yaml.snakeyaml.scanner.Scanner;
import org.yaml.snakeyaml.scanner.ScannerException;
import org.yaml.snakeyaml.scanner.ScannerImpl;
import org.yaml.snakeyaml.tokens.Token;

/**
 * SnakeYAML's scanner, made to accept what libyaml does and H2O configs therefore hold: tabs between tokens, a question
 * mark in an unquoted value between brackets, and the escape {@code \/}.
 */
final class LenientScanner implements Scanner {
    static {
        // YAML 1.2 has these two; the table is the only way to add them.
        ScannerImpl.ESCAPE_REPLACEMENTS.putIfAbsent('/', "/");
        ScannerImpl.ESCAPE_REPLACEMENTS.putIfAbsent('\t', "\t");
    }

    private final SourceText source;
    private final StreamReader reader;
    private final Scanner scanner;
    private @Nullable Token lastScalar;

    LenientScanner(SourceText source) {
        LoaderOptions options = new LoaderOptions();
        options.setCodePointLimit(SourceText.MAX_BYTES);
        this.source = source;
        this.reader = new StreamReader(source.text()) {
            // The scanner looks ahead only to find where a value ends; it takes the text by other means.
            @Override
            public int peek(int ahead) {
                int c = super.peek(ahead);
                return c == '?' ? '~' : c;
            }
        };
        this.scanner = new ScannerImpl(reader, options);
    }

    /** Where the text of the scalar that has just been parsed starts: after its anchor and tag, unlike its event. */
    Mark startOfScalar(Mark eventStart) {
        if (lastScalar == null || lastScalar.getStartMark().getIndex() < eventStart.getIndex()) return eventStart;
        return lastScalar.getStartMark();
    }

    @Override
    public boolean checkToken(Token.ID... choices) {
        return skippingTabs(() -> scanner.checkToken(choices));
    }

    @Override
    public Token peekToken() {
        return skippingTabs(scanner::peekToken);
    }

    @Override
    public Token getToken() {
        Token token = skippingTabs(scanner::getToken);
        if (token.getTokenId() == Token.ID.Scalar) lastScalar = token;
        return token;
    }

    @Override
    public void resetDocumentIndex() {
        scanner.resetDocumentIndex();
    }

    /** The scanner refuses a tab before it changes any state, so it can go on once the tab is out of its way. */
    private <T> T skippingTabs(Supplier<T> step) {
        while (true) {
            try {
                return step.get();
            } catch (ScannerException e) {
                boolean betweenTokens = "while scanning for the next token".equals(e.getContext());
                if (!betweenTokens || reader.peek() != '\t' || isIndenting()) throw e;
                reader.forward();
            }
        }
    }

    private boolean isIndenting() {
        Position tab = source.position(reader.getIndex(), reader.getIndex());
        String content = tab.lineText().stripLeading();
        int indentation = tab.lineText().length() - content.length();
        return tab.column() <= indentation && !content.isEmpty() && !content.startsWith("#");
    }
}
