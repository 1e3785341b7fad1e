package fitcontext.client;

import java.util.Map;

/** The server gave no answer within the deadline and the retries. */
public final class UnavailableException extends FitContextException {
    private static final long serialVersionUID = 1;

    UnavailableException(String reason, String message, Map<String, String> details, Throwable cause) {
        super(reason, message, details, cause);
    }
}
