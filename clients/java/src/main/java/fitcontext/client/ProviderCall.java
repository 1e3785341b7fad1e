package fitcontext.client;

/**
 * Sends a fitted request to the model. When the provider refuses it, the call must throw an exception whose message
 * holds the provider's words, as the providers' SDKs do.
 */
@FunctionalInterface
public interface ProviderCall<T, R, E extends Exception> {
    R call(T body) throws E;
}
