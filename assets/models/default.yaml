# The default model, scored on five folds and then trained on all of them. models.mk lists its data.
arch: locator
size: 160
epochs: 22
validation: 0.1
folds: 5
card:
  name: Sulcus default
  summary: >-
    Finds a brain tumour on a contrast-enhanced T1 MRI slice, in any plane, and names it a glioma, a meningioma
    or a pituitary tumour; or says that it sees none.
  data:
    - "Figshare brain tumour set (Jun Cheng, article 1512427; CC BY 4.0): all three tumour types, with outlines."
    - "TCGA-LGG (The Cancer Imaging Archive, with outlines by Buda and others; no licence in our copy): gliomas and tumour-free slices."
    - "IXI (CC BY-SA 3.0): 16 healthy volumes."
    - "BRISC 2025 (Fateh and others; no licence in our copy): tumour-free slices."
    - "Br35H (Ahmed Hamada; no licence in our copy): its tumour-free slices only."
  failures:
    - It has seen no metastasis and no set of grade IV gliomas. It gives no grade.
    - On T2, FLAIR or T1 without contrast, the type that it gives is unreliable.
    - It often misses low-grade gliomas that do not enhance. A verdict of no tumour rules nothing out.
    - >-
      Its meningiomas and pituitary tumours all come from one collection, and it is far weaker on other hospitals' scans.
      There it abstains on many slices, and still gives some a wrong label.
    - A few pictures that are no brain MRI, such as some objects on a black ground, still get a label.
