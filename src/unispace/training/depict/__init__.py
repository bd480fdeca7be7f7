"""DEPICT (Ghasedi Dizaji et al., 2017): a denoising autoencoder with a softmax clustering head."""
