package fitcontext.client;

import fitcontext.v1.Stage;

/**
 * A view of a conversation.
 *
 * @param body the request to send. Its unchanged messages are your own objects.
 * @param details all that the server said, such as what was cleared, shortened and dropped
 */
public record Fit<T>(T body, fitcontext.v1.Fit details) {
    public Stage stage() {
        return details.getStage();
    }

    public int tokens() {
        return details.getTokens();
    }

    public int tokensBefore() {
        return details.getTokensBefore();
    }

    public boolean prefixChanged() {
        return details.getPrefixChanged();
    }

    public String cursor() {
        return details.getCursor();
    }

    /** Holds no conversation text, so it is safe to log. */
    @Override
    public String toString() {
        return "Fit[stage=" + stage() + ", tokens=" + tokens() + ", tokensBefore=" + tokensBefore() + "]";
    }
}
