package fitcontext.client;

import java.util.Map;

/** What must stay in the conversation does not fit. */
public final class ContextTooLongException extends FitContextException {
    private static final long serialVersionUID = 1;

    ContextTooLongException(String message, Map<String, String> details, Throwable cause) {
        super("CONTEXT_TOO_LONG", message, details, cause);
    }

    /** Words to show the end user. */
    public String userMessage() {
        return details().get("userMessage");
    }

    /** The smallest budget that would do. */
    public long minBudget() {
        return Long.parseLong(details().get("minBudget"));
    }
}
