package fitcontext.client;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/** Why a call failed. Branch on the class or on {@link #reason}, never on the text. */
public class FitContextException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String reason;
    private final TreeMap<String, String> details;

    FitContextException(String reason, String message, Map<String, String> details, Throwable cause) {
        super(message, cause);
        this.reason = reason;
        this.details = new TreeMap<>(details);
    }

    static FitContextException of(String reason, String message, Map<String, String> details, Throwable cause) {
        return switch (reason) {
            case "UNAVAILABLE", "OVERLOADED", "DEADLINE_EXCEEDED" ->
                new UnavailableException(reason, message, details, cause);
            case "CONTEXT_TOO_LONG" -> new ContextTooLongException(message, details, cause);
            default -> new FitContextException(reason, message, details, cause);
        };
    }

    /** Takes no cause, since a parser's error quotes the conversation. */
    static FitContextException malformed(String message, Map<String, String> details) {
        return new FitContextException("MALFORMED", message, details, null);
    }

    /** A name such as "MALFORMED". */
    public String reason() {
        return reason;
    }

    /** May hold the message's "index" and the "field". */
    public Map<String, String> details() {
        return Collections.unmodifiableMap(details);
    }
}
